"""The board profiles that faultfarm ships."""

import pytest

from faultfarm.kernel.build.kconfig import read_config
from faultfarm.kernel.build.recipe import KernelRecipe
from faultfarm.kernel.source.prepare import prepare_source
from faultfarm.kernel.variants import find_arch
from faultfarm.model.request import KernelRequest
from faultfarm.system.paths import LAVA_JOBS
from faultfarm.targets.lava.boards import load_board

BOARDS = [load_board(str(path)) for path in sorted(LAVA_JOBS.glob("boards/*.yaml"))]


@pytest.mark.guest
@pytest.mark.parametrize(
    "board", [board for board in BOARDS if board.kconfig], ids=lambda board: board.device_type
)
def test_every_option_of_a_profile_reaches_the_config(board):
    request = KernelRequest()
    recipe = KernelRecipe(prepare_source(request), request, find_arch(*board.arch), board.platform)
    with recipe.tree() as tree:
        recipe.configure(tree)  # refuses an option that Kconfig drops
        config = read_config(tree.path / ".config")
    assert int(config["CONFIG_NR_CPUS"]) >= board.cpus
    assert config["CONFIG_CPU_MITIGATIONS"] == "y"
