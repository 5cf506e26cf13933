"""Turn arguments into an analysis. No statistics."""

import gc
import os
import sys


def main() -> None:
    # Our matrices are small, so a pool of BLAS threads costs more to start and spin than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic would read every installed package's metadata in search of plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports make many objects and no garbage, and nothing needs collecting at exit.
    gc.set_threshold(200_000)
    try:
        from counterprior.cli.app import run_command

        status = run_command(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        status = 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; this keeps Python from flushing to it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except OSError as error:  # standard output may be a file on a full disk
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        print(f"Error: {error}.", file=sys.stderr)
        status = 2
    gc.freeze()
    sys.exit(status)
