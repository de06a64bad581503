"""Print Storm's optimal survival for the Muster: solve.py [SEASONS]. Needs stormpy 2.0."""

import sys
from pathlib import Path

import stormpy
from stormpy import environments

seasons = int(sys.argv[1]) if len(sys.argv) > 1 else 3
program = stormpy.parse_prism_program(Path(__file__).with_name("muster.prism"))
program, _ = stormpy.instantiate_constants(program, {"SEASONS": seasons})
properties = stormpy.parse_properties('Pmax=? [F "won"]', program)
model = stormpy.build_model[float](program, properties)
result = stormpy.model_checking(model, properties[0], only_initial_states=True, environment=environments.sound())
print(f"{result.get_value(model.initial_states[0]):.12f}")
