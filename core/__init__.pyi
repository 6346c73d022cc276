from .editing.proposal import Proposal as Proposal
from .editing.style import Style as Style
from .errors import UserError as UserError
from .geometry.measurements import measure as measure
from .geometry.metrics import compare as compare
from .geometry.outline import Outline as Outline
from .images.masks import read_mask as read_mask
from .images.read import read_image as read_image
