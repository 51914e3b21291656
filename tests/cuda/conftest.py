from tests.building.conftest import downloads_cache, new_project, project, shared_cache  # noqa: F401
from tests.llama_kv.conftest import bundle, model, plan, tree  # noqa: F401
