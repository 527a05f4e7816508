"""MCP-сервер с учебными цифрами о сети кофеен.

Запускать его не нужно: это делает extra_mcp_analyst.py.
"""

from typing import Literal

from mcp.server.fastmcp import FastMCP

City = Literal["Казань", "Пермь"]

REVENUE = {"Казань": 4.2, "Пермь": 2.7}
STAFF = {"Казань": 18, "Пермь": 9}

# По stdout идёт сам протокол, поэтому print в этом файле использовать нельзя.
server = FastMCP("coffee", log_level="WARNING")


@server.tool()
def get_revenue(city: City) -> str:
    """Выручка кофеен города за месяц."""
    return f"{city}: выручка {REVENUE[city]} млн рублей."


@server.tool()
def get_staff(city: City) -> str:
    """Число сотрудников в кофейнях города."""
    return f"{city}: сотрудников {STAFF[city]}."


if __name__ == "__main__":
    server.run(transport="stdio")
