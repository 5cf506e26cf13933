"""Damaged files of draws end in a result or in our own error, and never in anything else."""

import json
import random

import pytest
from test_draws_readers import coda_texts, frame, stan_text, tree

import counterprior
from counterprior.errors import InputError

SCRAPS = [
    *(
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b'"',
        b"#",
        b"[",
        b"]",
        b".",
        b"-",
        b"\x00",
        b"\xff\xfe",
        b"\xc3",
    ),
    *(
        b"NA",
        b"nan",
        b"-inf",
        b"1e999",
        b"1e300",
        b"1e-320",
        b"0",
        b"9" * 30,
        b"lprior",
        b"log_lik",
        b".chain",
    ),
    *(b"\n# save_warmup = 1\n", b"\n# thin = 0\n", b"\n# Adaptation terminated\n"),
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        # Half of the damage goes to the opening, where the structure is.
        start = rng.randrange(min(len(data), rng.choice([150, len(data)])) + 1)
        stop = start + rng.choice([0, 1, 1, 7, 60])
        match rng.randrange(8):
            case 0:
                del data[start:]
            case 1:
                data[start:start] = data[start:stop]
            case 2:
                data[start:stop] = rng.randbytes(stop - start)
            case 3:
                del data[start:stop]
            case _:
                data[start:stop] = rng.choice(SCRAPS)
    return bytes(data)


def sound_files(kind, folder):
    settings = "# num_warmup = 2\n# save_warmup = true\n# thin = 1\n"
    if kind == "netcdf":
        tree().to_netcdf(folder / "sound", engine="h5netcdf")
        return [(folder / "sound").read_bytes()]
    texts = {
        "stan": [stan_text(chain, settings, 2) for chain in (0, 1)],
        "table": [frame().to_csv()],
        "semicolons": [frame().to_csv(sep=";", decimal=",")],
        "coda": coda_texts(),
    }
    return [frame().to_parquet()] if kind == "parquet" else [text.encode() for text in texts[kind]]


ROUNDS = {"stan": 60, "table": 60, "semicolons": 30, "coda": 40, "parquet": 30, "netcdf": 15}


@pytest.mark.parametrize("kind", ROUNDS)
def test_damaged_files_end_in_a_result_or_a_message(tmp_path, kind):
    rng, sound, outcomes = random.Random(kind), sound_files(kind, tmp_path), set()
    paths = [tmp_path / f"file{number}" for number in range(len(sound))]
    for _ in range(ROUNDS[kind]):
        victim = rng.randrange(len(sound))
        for number, (path, data) in enumerate(zip(paths, sound, strict=True)):
            path.write_bytes(damaged(data, rng) if number == victim else data)
        try:
            json.dumps(counterprior.draws(paths).as_json(), allow_nan=False)
            outcomes.add("result")
        except InputError:
            outcomes.add("message")
    assert "message" in outcomes
