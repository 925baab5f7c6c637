import pytest

from workbench import conversations
from workbench.demo.monitor import EXAMPLE_JOBS, TASK_ID


def ask(client, path, question, model="gemini"):
    return client.post(path, json={"question": question, "model": model})


def test_with_no_model_each_usual_name_is_answered_without_one(serve):
    client = serve()
    for name in ("gemini", "openai", "Anthropic", "llama", "mistral"):
        reply = ask(client, "/rag_ask", "What is PanDA?", name).json()
        assert list(reply) == ["answer"]
        assert "Sources:" in reply["answer"]
        assert f"does not offer {name.lower()}, so no model was used" in reply["answer"]
    assert conversations.sessions() == []


def test_the_default_stands_in_for_a_provider_that_is_not_set_up(serve, model):
    model.respond = lambda request: "It manages workloads [1]."
    answer = ask(serve(), "/rag_ask", "What is PanDA?").json()["answer"]
    assert answer.startswith("It manages workloads [1, not checked].")
    assert "its default, compatible:scripted, stands in" in answer


def test_a_provider_that_is_set_up_is_used(serve, model, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "a-key-for-tests")
    monkeypatch.setenv("GEMINI_BASE_URL", model.url)
    model.respond = lambda request: "It manages workloads [1]."
    assert "does not offer" not in ask(serve(), "/rag_ask", "What is PanDA?").json()["answer"]
    assert model.requests[0]["model"].startswith("gemini-")


def test_categories_have_ask_pandas_names(serve):
    client = serve()
    expected = {
        "How does the pilot work?": "document",
        "What does pilot error 1150 mean?": "document",
        f"Why did job {EXAMPLE_JOBS['memory']} fail?": "log_analyzer",
        f"What is wrong with task {TASK_ID}?": "task",
        "Is queue SIM-BOREAL online?": "queue",
        "Which datasets mention thaumatin?": "foxden",
    }
    for question, category in expected.items():
        reply = ask(client, "/agent_ask", question).json()
        assert (list(reply), reply["category"]) == (["answer", "category"], category)
        assert category == "document" or "stand-in" in reply["answer"]


def test_a_service_that_gives_no_answer_is_an_error_in_the_text(serve):
    assert ask(serve(), "/agent_ask", "Why did job 1234567890 fail?").json()["answer"].startswith("Error: ")


@pytest.mark.parametrize("path", ["/rag_ask", "/agent_ask"])
def test_bad_questions_and_other_models_are_refused(serve, path):
    client = serve()
    assert ask(client, path, "What is PanDA?", "recorded:output/run").status_code == 404
    assert ask(client, path, "").status_code == 400
    assert "question: Field required" in client.post(path, json={"model": "gemini"}).text
