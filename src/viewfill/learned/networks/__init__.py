"""The networks themselves. Each is built from keyword settings, which its weights file records."""

from viewfill.learned.networks.dpt import DepthHead
from viewfill.learned.networks.inpaint import InpaintNet
from viewfill.learned.networks.pose import Pose2DNet, Pose3DNet

__all__ = ["DepthHead", "InpaintNet", "Pose2DNet", "Pose3DNet"]
