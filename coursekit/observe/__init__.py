"""Following an agent and naming its mistakes, with the patches of LangChain that this takes."""
