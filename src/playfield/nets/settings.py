"""The shape of a network. This module imports without torch."""

from dataclasses import dataclass
from typing import Literal

from playfield.core.errors import BadInputError
from playfield.core.settings import setting

_MOST_LAYERS = 32
_CHANNELS = {
    "small": (16, 32),
    "nature": (32, 64, 64),
    "impala": (16, 32, 32),
    "board": (32, 8),
    "grid": (16,),
    "tuples": (128,),
}
_HIDDEN = {
    "small": (256,),
    "nature": (512,),
    "impala": (256,),
    "board": (128, 128),
    "grid": (128,),
    "tuples": (128,),
}
GRID_NETWORKS = ("board", "grid", "tuples")
_HIDDEN_WITHOUT_PICTURES = (64, 64)
# For the settings whose defaults differ between learners.
BINS_HELP = "Continuous actions are cut into this many levels."
DUELING_HELP = "Learn each state's value apart from its actions' advantages."
DISTRIBUTIONAL_HELP = "Learn the distribution of the return, not just its mean."
VIRTUAL_BATCH_HELP = "Normalise each layer by what it makes of 128 fixed observations."
PAD_HELP = "Pad pictures, so that strided convolutions miss no row or column."
NOISY_HELP = "Explore through learned noise on the last layer's weights."


@dataclass(frozen=True, kw_only=True)
class TorsoSettings:
    network: Literal["small", "nature", "impala", "board", "grid", "tuples"] = setting(
        "small",
        "The convolutions that read pictures: ours, the DQN paper's, or IMPALA's. "
        "grid and board read grids that are too small to be pictures, and tuples is an n-tuple "
        "network for board games.",
    )
    channels: tuple[int, ...] = setting(
        (), "Channels of each convolution stage. Empty keeps the named network's own.", 1, 4096
    )
    pad: bool = setting(True, PAD_HELP)
    waves: int = setting(
        0,
        "Sum up the last convolution in this many cosines down and across. 0 keeps every place.",
        0,
        16,
        usual="DCT pooling",
    )
    hidden: tuple[int, ...] = setting(
        (),
        "Widths of the dense layers. Empty: 64,64, or the named network's own.",
        1,
        65_536,
        usual="net_arch",
    )
    activation: Literal["relu", "tanh"] = setting(
        "relu", "Follows each dense layer.", usual="activation_fn"
    )
    layer_norm: bool = setting(True, "Normalise each dense layer's output.")
    memory: Literal["none", "lstm"] = setting(
        "none", "lstm makes the network recurrent.", usual="use_rnn"
    )
    memory_size: int = setting(64, "Width of the LSTM.", 1, 16_384, usual="lstm_hidden_size")

    def __post_init__(self) -> None:
        if max(len(self.hidden), len(self.channels)) > _MOST_LAYERS:
            raise BadInputError(
                f"--algo.hidden and --algo.channels take up to {_MOST_LAYERS} layers."
            )
        stages = {"small": 2, "nature": 3, "board": 2, "tuples": 1}.get(self.network)
        if stages and self.channels and len(self.channels) != stages:
            raise BadInputError(
                f"--algo.channels takes {stages} number{'s' * (stages > 1)} for the "
                f"{self.network} network, one for each of its stages."
            )

    @property
    def filters(self) -> tuple[int, ...]:
        return self.channels or _CHANNELS[self.network]

    def widths(self, convolved: bool) -> tuple[int, ...]:
        return self.hidden or (_HIDDEN[self.network] if convolved else _HIDDEN_WITHOUT_PICTURES)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(TorsoSettings):
    """Of an actor-critic."""

    shared: bool = setting(
        False,
        "One network for both policy and value, which costs half.",
        usual="share_features_extractor",
    )
    centre: bool = setting(
        False, "Give the policy its features less their running mean. Helps with sparse rewards."
    )
    centre_offset: bool = setting(
        True, "With centre, shift the bias whenever that mean moves, so the policy stays the same."
    )
    policy_gain: float = setting(
        1.0, "Multiplies the policy's outputs, so that it learns that much faster.", 0.001, 1000
    )
    combinations: float = setting(
        1.0, "Below 1, an action such as UP+FIRE learns mostly through its buttons.", 0, 1
    )
    distributional: bool = setting(False, DISTRIBUTIONAL_HELP, usual="HL-Gauss")


@dataclass(frozen=True, kw_only=True)
class ValueNetworkSettings(TorsoSettings):
    dueling: bool = setting(False, DUELING_HELP)
    bins: int = setting(5, BINS_HELP, 2, 1000)


@dataclass(frozen=True, kw_only=True)
class QNetworkSettings(ValueNetworkSettings):
    distributional: bool = setting(False, DISTRIBUTIONAL_HELP, usual="C51")
    atoms: int = setting(
        51, "The values that such a distribution is over.", 2, 1000, usual="n_atoms"
    )
    value_range: float = setting(
        10.0, "They run from minus this to plus this.", 1e-6, 10**9, usual="v_max"
    )
    noisy: bool = setting(False, NOISY_HELP)
    noise: float = setting(0.5, "The starting size of that noise.", 0, 100, usual="noisy_std")


@dataclass(frozen=True, kw_only=True)
class FlatNetworkSettings:
    """Of an evolved network."""

    channels: tuple[int, ...] = setting(
        (16, 32), "For pictures: channels of an 8x8 and then a 4x4 convolution.", 1, 4096
    )
    pad: bool = setting(True, PAD_HELP)
    hidden: tuple[int, ...] = setting(
        (32,), "Widths of the dense layers.", 1, 65_536, usual="net_arch"
    )
    virtual_batch_norm: bool = setting(True, VIRTUAL_BATCH_HELP)

    def __post_init__(self) -> None:
        if len(self.hidden) > _MOST_LAYERS or len(self.channels) > 2:
            raise BadInputError(
                f"--algo.hidden takes up to {_MOST_LAYERS} layers, and --algo.channels 2."
            )
