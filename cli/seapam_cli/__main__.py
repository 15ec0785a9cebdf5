"""Where the `pam` process starts."""

import atexit
import gc


def start() -> None:
    """Run `pam` as a process of its own."""
    # What imports make lives to the end, so looking for garbage in it, then or at exit, is waste.
    gc.disable()
    from seapam_cli.app import build_app, run_app

    app = build_app()
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    run_app(app)


if __name__ == "__main__":
    start()
