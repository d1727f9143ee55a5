"""Turns, discussion protocols and decision rules."""

from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.consensus import decide
from fairpanel.panel.deliberation import calibrate_case, deliberate_case
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.paradigms import Speech
from fairpanel.panel.prompts import Script
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import PROMPTS, gather_cases, serialize_cases, write_script
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS

__all__ = [
    "DECISIONS",
    "PROBES",
    "PROMPTS",
    "TURNS",
    "Lineup",
    "Script",
    "Speech",
    "calibrate_case",
    "decide",
    "deliberate_case",
    "fit_lineup",
    "gather_cases",
    "plan_lineup",
    "serialize_cases",
    "write_script",
]
