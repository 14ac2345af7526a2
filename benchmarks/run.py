"""Run the benchmarks, each in a process of its own, on the cores that its figures are for.

Name some to run only those. The slow ones run only when named.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

# Name: cores, then the script and its arguments.
USUAL = {
    "garp": (1, "garp.py"),
    "garp-omission": (1, "garp_omission.py"),
    "garp-two-cores": (2, "garp.py", "--two-threads"),
    "maxent": (1, "maxent.py"),
    "ensemble": (1, "ensemble.py"),
    "trees": (1, "trees.py"),
    "nceas": (2, "nceas.py"),
    "minbar": (1, "minbar.py"),
    "tuning": (1, "tuning.py"),
    "occurrences": (1, "occurrences.py"),
    "cleaning": (1, "cleaning.py"),
    "simulation": (1, "simulation.py"),
    "evaluation": (1, "evaluation.py"),
    "futures": (1, "futures.py"),
    "layer-check": (1, "layer_check.py"),
    "interfaces": (1, "interfaces.py"),
    "interfaces-two-cores": (2, "interfaces.py"),
    "alignment": (1, "alignment.py"),
    "collinearity": (1, "collinearity.py"),
    "figures": (1, "figures.py"),
    "scaling": (1, "scaling.py"),
    "many-species": (2, "many_species.py"),
}
SLOW = {
    "continent": (2, "garp.py", "--two-threads", "--large"),
    "minbar-garp": (2, "minbar.py", "--garp"),
    "nceas-all": (2, "nceas.py", "--all"),
    "ensemble-nceas": (2, "ensemble.py", "--nceas"),
    "ensemble-design": (2, "ensemble.py", "--design"),
    "evidence": (1, "evidence.py"),
    "evidence-ceiling": (1, "evidence_ceiling.py"),
    "recovery": (2, "recovery.py"),
}


def main(names: list[str]) -> None:
    known = USUAL | SLOW
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is named {', '.join(unknown)}. Choose from {', '.join(known)}.")
    for name in names or USUAL:
        count, script, *arguments = known[name]
        cores = sorted(os.sched_getaffinity(0))[-count:]
        print(f"\n{name}, on {len(cores)} core{'s' * (len(cores) > 1)}", flush=True)
        command = [sys.executable, str(Path(__file__).with_name(script)), *arguments]
        subprocess.run(command, check=True, preexec_fn=partial(os.sched_setaffinity, 0, cores))


if __name__ == "__main__":
    main(sys.argv[1:])
