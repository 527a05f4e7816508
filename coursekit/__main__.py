import sys

from coursekit.cli import start

if __name__ == "__main__":
    sys.exit(start())
