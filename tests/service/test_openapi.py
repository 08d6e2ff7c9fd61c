"""The OpenAPI document, and the service's agreement with it."""

import re
import subprocess
import sys
from pathlib import Path

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_docs_page_needs_no_network(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/docs").text)
    assert len(links) >= 2
    assert all(link.startswith("/") and api.get(link).is_success for link in links)


def test_every_operation_parameter_and_field_is_described(api):
    document = api.get("/openapi.json").json()
    described = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            described[method, path] = operation
            described |= {(method, path, parameter["name"]): parameter for parameter in operation.get("parameters", [])}
    for name, schema in document["components"]["schemas"].items():
        described |= {(name, field): value for field, value in schema.get("properties", {}).items()}
    assert [name for name, value in described.items() if not value.keys() & {"description", "$ref"}] == []


def test_every_reference_resolves(api):
    response = api.get("/openapi.json")
    names = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert names == set(response.json()["components"]["schemas"])
    assert "#/$defs" not in response.text


def run_schemathesis(url, folder, *options):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--checks", CHECKS]
    return subprocess.run([*command, "--seed", "0", *options], cwd=folder, capture_output=True, text=True)


def test_schemathesis_finds_no_server_error_and_no_mismatch(server, tmp_path):
    done = run_schemathesis(server.url, tmp_path, "--phases", "examples,fuzzing", "--max-examples", "10")
    assert done.returncode == 0, done.stdout
