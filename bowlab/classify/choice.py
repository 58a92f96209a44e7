"""The classifiers, by name."""

from collections.abc import Sequence

from bowlab.classify.machine import KernelMachine
from bowlab.classify.ridge import KernelRidge
from bowlab.classify.svm import KernelSVM
from bowlab.runtime.checks import check_choice


def named_machine(
    name: str, kernel: str, seed: int | None, C: float | Sequence[float] | None = None
) -> KernelMachine:
    """An unfitted "ridge" or "svm". With no C it chooses from its own grid."""
    is_ridge = check_choice("classifier", name, ("ridge", "svm")) == "ridge"
    machine = KernelRidge(kernel) if is_ridge else KernelSVM(kernel, random_state=seed)
    return machine if C is None else machine.set_params(C=C)
