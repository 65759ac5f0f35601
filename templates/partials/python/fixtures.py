@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def settings(tmp_path):
    """Settings that do not move when the project's defaults do."""
    (tmp_path / "facts.md").write_text("# Facts\n\nThe launch is in March.\n")
    return Settings(
        max_turns=12,
        max_total_tokens=200_000,
        max_output_tokens=4_096,
        tool_timeout_seconds=30,
        sandbox_mode="deny",
        workspace=tmp_path,
    )
