from dataclasses import dataclass

from playfield.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class GoExploreSettings:
    cells: int = setting(
        100_000, "The most cells in the archive. Those visited most make way.", 2, 10**9
    )
    cell_width: int = setting(11, "A picture's cell is the picture in grey, this wide.", 1, 256)
    cell_height: int = setting(8, "The same for its height.", 1, 256)
    shades: int = setting(
        8, "Its shades of grey. A number with bounds is cut into this many ranges.", 2, 256
    )
    rollout: int = setting(
        100, "Random steps from each cell that is chosen.", 1, 10**5, usual="explore_steps"
    )
    hold: float = setting(10.0, "The mean number of steps for which an action is held.", 1, 10**4)
    doomed: int = setting(
        10, "Cells are not kept from this many steps before a life is lost.", 0, 10**5
    )
    greed: float = setting(
        0.5, "The largest share of the rollouts that start from cells with the best scores.", 0, 1
    )

    def threads(self, cores: int, images: bool) -> int:
        return 1
