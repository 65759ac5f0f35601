# Model-labelled. A case is the text of `file`, or a map of several files. Paths start at the package.
# A path that starts with / starts at the project; one that starts with + is appended to.
- rule: worker-imports-orchestrator
  file: agents/workers/research/probe.py
  caught:
    attribute-of-parent: "from demo_app import agents\nX = agents.orchestrator.run_lead"
    attribute-of-root: "import demo_app\nX = demo_app.agents.orchestrator"
    parent-renamed: "import demo_app.agents as team\nX = team.orchestrator"
    parent-assigned: "from demo_app import agents\nteam = agents\nX = team.orchestrator"
    getattr: "from demo_app import agents\nX = getattr(agents, 'orchestrator')"
    star: "from ...orchestrator import *"
    star-of-parent: "from demo_app.agents import *\nX = orchestrator.run_lead"
    import-module-renamed: "from importlib import import_module as load\nload('demo_app.agents.orchestrator')"
    import-module-star: "from importlib import *\nimport_module('demo_app.agents.orchestrator')"
    import-module-relative: "import importlib\nimportlib.import_module('...orchestrator', __package__)"
    import-module-keywords: "import importlib as i\ni.import_module(name='.orchestrator', package='demo_app.agents')"
    import-module-constant: "import importlib\nNAME = 'demo_app.agents.orchestrator'\nimportlib.import_module(NAME)"
    dunder-import: "__import__('demo_app.agents.orchestrator.lead')"
    dunder-import-fromlist: "__import__('demo_app.agents', fromlist=['orchestrator'])"
    dunder-import-level: "__import__('orchestrator', globals(), None, [], 3)"
    class-body: "class A:\n    from ... import orchestrator"
    one-line-if: "if True: import demo_app.agents.orchestrator"
    bom-and-crlf: "\uFEFFfrom ...orchestrator import run_lead\r\n"
    through-the-source-folder: "import src.demo_app.agents.orchestrator"
    stub-file:
      agents/workers/research/probe.pyi: "from ...orchestrator import RunOutcome"
    laundered:
      shim.py: "from .agents.orchestrator import run_lead as go"
      agents/workers/research/probe.py: "from demo_app.shim import go"
    laundered-by-star:
      shim.py: "from .agents.orchestrator import *"
      agents/workers/research/probe.py: "from demo_app.shim import run_lead"
  allowed:
    shadowed-parent: "from demo_app import agents\ndef f(agents):\n    return agents.orchestrator"
    own-import-module: "def import_module(n): ...\nimport_module('demo_app.agents.orchestrator')"
    other-package: "import orchestrator\nfrom other.agents import orchestrator as o"
    package-with-our-prefix: "import demo_app_extras.agents.orchestrator"
    own-namesake:
      agents/workers/research/orchestrator.py: ""
      agents/workers/research/probe.py: "from . import orchestrator"
    in-tests-folder:
      agents/workers/research/tests/probe.py: "import demo_app.agents.orchestrator"
    innocent-name-from-a-shim:
      shim.py: "from .agents.orchestrator import run_lead\nTITLE = 'x'"
      agents/workers/research/probe.py: "from demo_app.shim import TITLE"
    reassigned-often: "def f(q):\n    q = q.a()\n    q = q.b()\n    q = q.c()\n    q = q.d()\n    q = q.e()\n    q = q.f()\n    q = q.g()\n    q = q.h()\n    q = q.i()\n    q = q.j()\n    q = q.k()\n    q = q.l()\n    q = q.m()\n    q = q.n()"
    import-cycle:
      agents/workers/research/a.py: "from .b import x\nfrom .b import *\ny = x.y"
      agents/workers/research/b.py: "from .a import y\nfrom .a import *\nx = y.x\nunknown"

- rule: worker-imports-worker
  file: agents/workers/review/probe.py
  caught:
    from-index:
      agents/workers/review/__init__.py: "from ..research import worker"
    name-with-our-prefix:
      agents/workers/research_two/probe.py: "from ..research import prompt"
    dynamic: "import importlib\nimportlib.import_module('..research.prompt', package=__package__)"
  allowed:
    own-by-absolute-name:
      agents/workers/research/probe.py: "from demo_app.agents.workers.research import prompt"
    own-by-parent:
      agents/workers/research/probe.py: "from .. import research\nfrom ..research import prompt"
    own-subpackage:
      agents/workers/research/deep/probe.py: "from .. import prompt"

- rule: orchestrator-internals-private
  file: probe.py
  caught:
    as-name: "from .agents.orchestrator import run_lead, budget"
    attribute: "from .agents import orchestrator as o\nX = o.fanout.anything"
    full-width-letters: "from .agents.orchestrator import \uFF46anout"
    escaped-literal: "import importlib\nimportlib.import_module('demo_app.agents.orchestrator.\\x66anout')"
    literal-in-pieces: "import importlib\nimportlib.import_module('demo_app.agents.orchestrator.fan'  # it's\n    r'out')"
    other-encoding: "# coding: utf-7\nimport demo_app.agents.orchestrator.+AGY-anout"
    parent-handed-on:
      shim.py: "from .agents import orchestrator as boss"
      probe.py: "from .shim import boss\nX = boss.budget"
    after-prose: "# the budget\nfrom .agents.orchestrator import run_lead as go, budget"
    script:
      /scripts/probe.py: "from demo_app.agents.orchestrator.fanout import *"
    folder-named-like-tests:
      contests/latest.py: "import demo_app.agents.orchestrator.fanout"
    folder-named-build:
      build/probe.py: "import demo_app.agents.orchestrator.fanout"
  allowed:
    public: "from .agents.orchestrator import RunOutcome, run_lead\nbudget = 3"
    whole-index: "from .agents import orchestrator\nX = orchestrator\nbudget = 3"
    inside:
      agents/orchestrator/deep/probe.py: "from .. import budget, fanout"
    broken-file-that-cannot-matter: "def ("

- rule: workers-only-via-fanout
  file: probe.py
  caught:
    registry-from-app: "from .agents import workers"
    registry-from-worker:
      agents/workers/research/probe.py: "from ... import workers"
    registry-by-dots-alone:
      agents/workers/research/probe.py: "from .. import *"
    worker-from-orchestrator:
      agents/orchestrator/probe.py: "from ..workers import research"
    worker-as-attribute:
      agents/orchestrator/probe.py: "from .. import workers\nX = workers.research.worker"
  allowed:
    registry-from-orchestrator:
      agents/orchestrator/probe.py: "from .. import workers\nX = workers"
    other-workers: "from celery import workers\nfrom concurrent.futures import thread as workers"

- rule: contracts-are-leaves
  file: agents/contracts/probe.py
  caught:
    index: "import demo_app.agents"
    type-only: "import typing\nif typing.TYPE_CHECKING:\n    from ..runtime import runner"
  allowed:
    absolute: "import demo_app.agents.contracts.task\nX = demo_app.agents.contracts.task.WorkerTask"
    own-package: "from .. import contracts\nfrom . import task\nX = task"

- rule: model-sdk-outside-runtime
  file: agents/workers/research/probe.py
  caught:
    genai-as-name: "from google import genai"
    genai-as-attribute: "import google\nX = google.genai.Client"
    submodule: "from openai.types import chat"
    bedrock: "import boto3\nX = boto3.Session().client(service_name='bedrock-runtime')"
    loop: "from demo_app.agent import loop"
    model-relative: "from ....agent.model import *"
    entry-point-through-index: "from demo_app.agent import run_agent"
    whole-index: "from demo_app import agent\nX = agent"
    star-of-index: "from demo_app.agent import *"
    through-a-reexport:
      agent/probe.py: "from .loop import *\nfrom . import loop as engine"
      agents/probe.py: "from ..agent.probe import engine"
  allowed:
    longer-name: "import openai_helpers, anthropic_tokens, aiohttp"
    other-service: "import boto3\nX = boto3.client('s3')"
    trace-through-index: "from demo_app.agent import set_trace_sink"
    trace-as-attribute: "from demo_app import agent\nagent.set_trace_sink(None)"
    in-runtime:
      agents/runtime/deep/probe.py: "import anthropic\nfrom demo_app.agent import loop"
    outside-the-trees:
      probe.py: "import anthropic"
    local-namesake:
      agents/workers/research/openai.py: ""
      agents/workers/research/probe.py: "from . import openai\nfrom .openai import *"

- rule: result-carries-transcript
  file: agents/contracts/probe.py
  caught:
    typed-dict: "class WorkerResult(TypedDict, total=False):\n    messages: list"
    typed-dict-call: "WorkerResult = TypedDict('WorkerResult', {'trace': list})"
    named-tuple-call: "WorkerResult = NamedTuple('WorkerResult', [('history', list)])"
    namedtuple-text: "WorkerResult = namedtuple('WorkerResult', 'summary, history')"
    set-in-init: "class WorkerResult:\n    def __init__(self, c):\n        self.conversation = c"
    slots: "class WorkerResult:\n    __slots__ = ('summary', 'trace')"
    property: "class WorkerResult:\n    @property\n    def history(self): ..."
    inherited: "class Base:\n    messages: list\nclass WorkerResult(Base): ..."
    alias: "class Full:\n    messages: list\nWorkerResult = Full"
    conditional: "if True:\n    class WorkerResult:\n        if True:\n            history = ()"
    inherited-from-another-file:
      agents/contracts/base.py: "class Base:\n    messages: list"
      agents/contracts/probe.py: "from . import base\nclass WorkerResult(base.Base): ..."
  allowed:
    longer-names: "class WorkerResult:\n    trace_id: str\n    message: str\n    messages_sent: int"
    local-and-method: "class WorkerResult:\n    def trace(self, history):\n        messages = []"
    nested-class: "class WorkerResult:\n    class Meta:\n        history = False"
    next-class: "class WorkerResult:\n    summary: str\nclass WorkerResultLog:\n    messages: list"

- rule: unregistered-tool
  caught:
    package:
      agent/tools/probe/__init__.py: ""
    namesake-in-a-folder:
      agent/tools/probe/write_note.py: ""
    named-like-a-test:
      agent/tools/test_runner.py: "def run(): ..."
    used-by-another-tool:
      agent/tools/probe.py: ""
      agent/tools/write_note.py: "from . import probe"
    only-mentioned:
      agent/tools/probe.py: ""
      +agent/tools/registry.py: "# from . import probe\nNAME = 'probe'"
  allowed:
    registered:
      agent/tools/probe.py: ""
      +agent/tools/registry.py: "from .probe import TOOL"
    folder-with-helper:
      agent/tools/probe/__init__.py: "from .helper import x"
      agent/tools/probe/helper.py: "x = 1"
      +agent/tools/registry.py: "from . import probe"
    private-helper:
      agent/tools/_paths.py: ""
    test-beside:
      agent/tools/test_probe.py: "from .. import loop\ndef test_it(): ..."

- rule: model-sdk-outside-model
  file: agent/probe.py
  caught:
    lazy: "def f():\n    import ollama"
    dynamic: "import importlib\nimportlib.import_module('openai')"
    nested-model:
      agent/probe/model.py: "import anthropic"
    longer-name:
      agent/model_extras.py: "import anthropic"
  allowed:
    inside-model:
      agent/model/probe.py: "import anthropic"
    attribute: "def f(clients):\n    return clients.openai.messages.create()"

- rule: cap-outside-config
  file: agent/probe.py
  caught:
    constant: "MAX_TURNS = 12"
    prefixed: "_DEFAULT_MAX_OUTPUT_TOKENS: Final[int] = 0x1000"
    camel-case: "toolTimeoutMs = 30 * 1000"
    default: "def f(a, max_turns=3, b=None): ..."
    keyword-only: "def f(*, request_timeout: float = 1.5): ..."
    lambda-default: "f = lambda max_turns=3: 0"
    attribute: "def f(self):\n    self.max_turns = -1"
    dict-key: "BODY = {'model': 'x', 'max_tokens': 1024}"
    subscript: "def f(body):\n    body['max_completion_tokens'] = 2**10"
    unpacked: "a, max_turns = 'x', 3"
    chained: "a = max_turns = 3"
    walrus: "(max_turns := 3)"
    fallback: "def f(n):\n    max_turns = n or 12"
    conditional: "def f(n):\n    max_turns = 12 if n is None else n"
    get-with-default: "def f(o):\n    return o.get('max_tokens', 4096)"
    setdefault: "def f(o):\n    o.setdefault('max_tokens', 4096)"
    wrapper: "import datetime\nTOOL_TIMEOUT = datetime.timedelta(seconds=30)"
    field: "class A:\n    max_turns: int = Field(default=3, ge=1, description='x')"
    dataclass-field: "class A:\n    max_turns: int = field(default=3, repr=False)"
    via-constant: "LIMIT = 4096\ndef f(send):\n    send(max_tokens=LIMIT)"
    setter: "def f(r):\n    r.with_max_tokens(5)"
    getter: "def max_turns():\n    return 5"
    clamped: "def f(n):\n    max_tokens = min(n, 4096)"
    nested-settings:
      agent/probe/settings.py: "MAX_TURNS = 3"
  allowed:
    passed-on: "def f(s, send):\n    send(max_tokens=s.max_output_tokens)"
    compared: "def f(max_turns):\n    return max_turns == 0 or max_turns >= 3"
    derived: "def f(s):\n    tool_timeout_ms = s.tool_timeout_seconds * 1000\n    max_turns = s.max_turns - 1"
    floor: "def f(n):\n    max_tokens = max(1, n)"
    none-and-flag: "def f(max_turns=None, tool_timeout_hit=False): ..."
    declared: "class A:\n    max_turns: int\n    max_tokens: int = Field(ge=1)"
    other-names: "max_retries = 3\nclimax_turns = 2\nmax_turns_seen = 0\ntokens = 0"
    text: "HELP = 'max_tokens=100'  # max_turns = 3\nREASON = {'max_tokens': 'cut off'}"
    counter: "def f(xs):\n    n = 0\n    for x in xs:\n        n += x\n    max_tokens = n"
    indexed: "def f(row):\n    max_tokens = row[0]\n    max_turns = row.pop(0)"
    exception: "def f():\n    raise RequestTimeoutError(408)"
    counted-down: "def f(max_turns):\n    max_turns -= 1"

- rule: env-outside-config
  file: agent/probe.py
  caught:
    os-renamed: "import os as system\nX = system.environ['A']"
    via-submodule: "import os.path\nX = os.getenv('A')"
    getenv: "from os import path, getenv"
    star: "from os import *\nX = environ['A']"
    bytes: "import os\nX = os.environb"
    assigned: "import os\no = os\nX = o.environ"
    getattr: "import os\nX = getattr(os, 'environ')"
    dunder-import: "X = __import__('os').environ"
    default-of-namesake: "import os\ndef f(os=os.environ): ..."
    global: "def a():\n    global os\n    import os\ndef b():\n    return os.environ"
    class-attribute-does-not-shadow: "import os\nclass A:\n    os = 1\n    def f(self):\n        return os.environ"
    expandvars: "from os import path\nX = path.expandvars('$A')"
  allowed:
    parameter: "import os\ndef f(os):\n    return os.environ"
    comprehension: "import os\nX = [os.environ for os in ()]"
    attribute: "def f(request):\n    return request.environ, request.os.getenv('A')"
    own-function: "def getenv(n): ...\ngetenv('A')"
    other-package: "from wsgi_helpers import environ"

- rule: tools-are-leaves
  caught:
    model:
      +agent/tools/current_time.py: "from ..model import *"
    as-attribute:
      +agent/tools/current_time.py: "import demo_app.agent as a\nX = a.loop"
  allowed:
    event-loop:
      +agent/tools/current_time.py: "import asyncio\nloop = asyncio.new_event_loop()\nfrom .. import settings"

- rule: config-is-the-floor
  caught:
    sibling:
      +agent/settings.py: "def f():\n    from . import ledger"
  allowed:
    outside-the-tree:
      paths.py: ""
      +agent/settings.py: "from .. import paths"
