"""The `liza` command."""

import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit(
            "error: Liza does not run on native Windows: it needs Unix sockets, signals and file locks.\n"
            "  next: install WSL2 (`wsl --install`) and run Liza inside it."
        )
    from liza import client

    if address := client.turn_socket():
        sys.exit(client.call(address, sys.argv[1:]))

    import gc

    gc.set_threshold(200_000)  # Most commands are over before a collection could pay for itself.
    from liza.cli import main as cli

    code = cli.main(sys.argv[1:])
    gc.freeze()  # Nor is one worth its time on the way out.
    sys.exit(code)


if __name__ == "__main__":
    main()
