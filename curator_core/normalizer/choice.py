"""Which device `device="auto"` takes for text in host memory."""

import sys
from collections import defaultdict

# Below this, the CPU is done in about the time that the GPU takes to get the text and hand it back.
SMALLEST_FOR_GPU = 1 << 20
# Importing CuPy and starting CUDA take about this long, which a short job would never win back.
START_UP_SECONDS = 1.0
_TRIALS = 3


class DeviceChoice:
    """Times both devices on the first batches of each size, then takes the faster. They give the same bytes."""

    def __init__(self) -> None:
        self.gpu_is_usable = True
        self._cpu_seconds = 0.0
        self._paces: dict[tuple[int, bool], list[float]] = defaultdict(list)

    def takes_gpu(self, nbytes: int) -> bool:
        is_worth_starting = "cupy" in sys.modules or self._cpu_seconds >= START_UP_SECONDS
        if nbytes < SMALLEST_FOR_GPU or not (self.gpu_is_usable and is_worth_starting):
            return False
        on_cpu, on_gpu = (self._paces[nbytes.bit_length(), device] for device in (False, True))
        if min(len(on_cpu), len(on_gpu)) < _TRIALS:
            return len(on_gpu) < len(on_cpu)
        return min(on_gpu) < min(on_cpu)

    def record(self, on_gpu: bool, nbytes: int, seconds: float) -> None:
        if nbytes >= SMALLEST_FOR_GPU:
            self._cpu_seconds += 0 if on_gpu else seconds
            paces = self._paces[nbytes.bit_length(), on_gpu]
            if len(paces) < _TRIALS:
                paces.append(seconds / nbytes)
