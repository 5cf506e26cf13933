from itertools import permutations

import pytest

from counterprior.errors import InputError
from counterprior.inputs.controls import find_arm, plain_control

CONTROLS = [
    "Placebo", "Matching placebo", "placebo tablet", "placebo + SOC", "PBO", "saline", "0.9% saline", "vehicle",
    "Sham surgery", "best supportive care", "Standard of care", "UsualCare", "usual-care", "TAU", "observation",
    "obs", "standard", "conventional", "Control group", "Placebo/Control", "Usual care (UC)", "2_placebo",
    "Arm B: placebo", "wait list", "No treatment", "0 mg",
]  # fmt: skip
# The control comes first.
PLAIN = [
    *((control, "Drug X") for control in CONTROLS),
    ("no aspirin", "aspirin"), ("0", "1"), ("0.0", "1.0"), ("FALSE", "TRUE"), ("No", "Yes"), ("C", "T"),
    ("Placebo + SOC", "Drug + SOC"), ("SOC", "Drug plus SOC"), ("Chemotherapy alone", "Chemotherapy + Drug"),
    ("Standard control", "Intensive control"), ("Normal saline", "Hypertonic saline"), ("Placebo", "Standard dose"),
    ("Warfarin", "Experimental"), ("non-surgical", "surgical"), ("Placebo", "Low", "High"), ("0", "1", "2"),
    ("Placebo", "Usual care", "Drug"),
]  # fmt: skip
UNCLEAR = [
    ("A", "B"), ("1", "2"), ("Warfarin", "Apixaban"), ("Rate control", "Rhythm control"), ("Placebo", "No treatment"),
    ("Hypertonic saline", "Mannitol"), ("Drug A + placebo", "Drug B + placebo"), ("10 mg", "20 mg"),
    ("Standard dose", "Conventional surgery"), ("Vitamin C", "Vitamin E"), ("A", "B", "C"), ("Group 1", "Group 2"),
]  # fmt: skip


@pytest.mark.parametrize("names", PLAIN, ids=str)
def test_a_plainly_named_control_is_found_in_any_order(names):
    assert {order[plain_control(order)] for order in permutations(names)} == {names[0]}


@pytest.mark.parametrize("names", UNCLEAR, ids=str)
def test_no_control_is_guessed(names):
    assert {plain_control(order) for order in permutations(names)} == {None}


def test_a_stated_arm_is_found_whatever_its_case_and_spacing():
    assert find_arm(["Drug", "Usual care"], "usual-care", "control") == 1
    with pytest.raises(InputError, match='Did you mean "Drug"'):
        find_arm(["Drug", "Usual care"], "Drg", "control")
