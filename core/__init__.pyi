from .errors import UserError as UserError
from .images import read_image as read_image
from .masks import read_mask as read_mask
from .measurements import measure as measure
from .metrics import compare as compare
from .outline import Outline as Outline
from .proposal import Proposal as Proposal
