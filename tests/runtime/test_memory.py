import pytest

from eukern.runtime import memory
from eukern.runtime.threads import parallel_map, using_threads


@pytest.mark.parametrize(
    ("size", "expected"),
    [("2GB", 2e9), (" 1.5 gb ", 1.5e9), ("512 MiB", 2**29), ("3k", 3000), ("70", 70), (1e6, 1e6)],
)
def test_sizes(size, expected):
    assert memory.parse_size(size) == expected


@pytest.mark.parametrize("size", ["lots", "", "-1GB", "0", 0, -5, True, float("inf"), [1]])
def test_a_bad_size_is_named(size):
    with pytest.raises(ValueError, match="max_memory must be"):
        memory.parse_size(size)


def test_the_budget_nests_and_reaches_the_pool():
    with memory.using_memory("2MB"), using_threads(2):
        with memory.using_memory(1000), memory.using_memory(None):
            assert parallel_map(lambda _: memory.memory_budget(), range(4)) == [1000] * 4
        memory.require_memory(2e6, "This")
        with pytest.raises(MemoryError, match=r"This needs 3\.0 GB, but .* is 2\.0 MB"):
            memory.require_memory(3e9, "This")


def headroom(folder, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return memory.container_headroom(folder, folder / "membership")


def version_2(group, limit, used, cached=0):
    stat = f"anon 1\nactive_file 7\ninactive_file {cached}"
    values = {"max": limit, "current": used, "stat": stat}
    return {f"{group}/memory.{name}": value for name, value in values.items()}


def test_a_version_2_limit_on_a_parent_counts_and_cached_files_do_not(tmp_path):
    files = version_2("pod", 1000, 600, cached=150) | version_2("pod/job", "max", 500)
    assert headroom(tmp_path, "0::/pod/job", files) == [550]


def test_a_container_that_sees_its_group_as_the_root(tmp_path):
    assert headroom(tmp_path, "0::/not/mounted", version_2(".", 1000, 1200)) == [0]


def test_a_version_1_limit(tmp_path):
    files = {
        "memory/job/memory.limit_in_bytes": 1000,
        "memory/job/memory.usage_in_bytes": 400,
        "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 50",
    }
    assert headroom(tmp_path, "5:cpu,cpuacct:/other\n4:memory:/job", files) == [650]


def test_no_control_groups_means_no_limit(tmp_path):
    assert memory.container_headroom(tmp_path, tmp_path / "absent") == []


def test_the_default_budget_is_a_share_of_the_tightest_limit(monkeypatch):
    monkeypatch.setattr(memory, "container_headroom", lambda: [9000, 4000])
    assert memory.memory_budget() == 2000
