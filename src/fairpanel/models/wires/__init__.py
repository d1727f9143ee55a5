"""The wires that an application may speak, with one module for each."""

from fairpanel.models.wires.chat import CHAT as CHAT
from fairpanel.models.wires.converse import CONVERSE
from fairpanel.models.wires.embeddings import COUNTS as COUNTS
from fairpanel.models.wires.embeddings import EMBEDDINGS as EMBEDDINGS
from fairpanel.models.wires.embeddings import MODELS as MODELS
from fairpanel.models.wires.gemini import GEMINI
from fairpanel.models.wires.messages import MESSAGES
from fairpanel.models.wires.ollama import OLLAMA, PROMPT
from fairpanel.models.wires.responses import RESPONSES as RESPONSES
from fairpanel.models.wires.texts import Body as Body
from fairpanel.models.wires.texts import Text as Text
from fairpanel.models.wires.wire import Wire as Wire

_CHATS = (CHAT, RESPONSES, MESSAGES, CONVERSE, GEMINI, OLLAMA, PROMPT)
WIRES = {wire.name: wire for wire in (*_CHATS, EMBEDDINGS, MODELS, COUNTS)}


def stored_wire(name: object, request: Body) -> Wire:
    """The wire of a turn of kind `inner`. One with no name in its column `wire` is one of OpenAI's two."""
    return WIRES.get(str(name)) or (CHAT if "messages" in request else RESPONSES)
