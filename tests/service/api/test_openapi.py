import jsonschema_rs


def test_every_answer_and_error_has_an_example_that_fits_its_schema(service):
    document = service.http.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    answers = [
        (f"{method} {path} {status}", status, response["content"]["application/json"])
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        for status, response in operation["responses"].items()
        if status != "200" or path not in ("/metrics", "/v1/admin/export", "/v1/imports/made-up")
        if status not in ("204", "304")
    ]
    assert len(answers) > 100
    for where, status, content in answers:
        schema = content["schema"].get("items", content["schema"])
        name = schema["$ref"].rpartition("/")[2]
        assert (name in ("Problem", "Stopped")) == (status >= "400"), where
        [example] = [content["example"]] if name == "Problem" else schemas[name]["examples"]
        jsonschema_rs.validate(document | schema, example)
        assert example.keys() <= schemas[name]["properties"].keys(), where
