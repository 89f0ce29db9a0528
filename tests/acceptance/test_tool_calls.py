from slm_console.evaluation.corpus import builtin_case


async def test_a5_passes_through_a_real_server(check, ollama, journal):
    result = await check("A5")

    assert result.status == "pass"
    assert all(part in result.evidence for part in ("qwen3.5:9b", "devstral-small-2", str(ollama.port)))
    assert [server.client for server in journal.servers(running_only=False)] == ["slm-check"]


async def test_a5_fails_when_a_model_or_the_host_is_missing(check, ollama):
    del ollama.installed[0]
    assert (await check("A5")).status == "fail"
    ollama.stop()
    result = await check("A5")
    assert (result.status, "cannot reach" in result.evidence) == ("fail", True)


async def test_a6_passes_when_the_tests_run(check, ollama, journal):
    ollama.script(builtin_case("test_add_execute").reference)

    result = await check("A6")

    assert result.status == "pass", result.evidence
    assert "Tests executed: 0" not in result.evidence
    assert [(call.tool, call.origin) for call in journal.latest(5)] == [("local_generate_tests", "check")]


async def test_a6_fails_on_tests_that_only_look_right(check, ollama):
    case = builtin_case("test_add_execute")
    ollama.script(next(wrong for wrong in case.wrong if wrong.fails_at == "behaviour").text(case.reference))

    result = await check("A6")

    assert result.status == "fail"
    assert "behaviour layer" in result.evidence
