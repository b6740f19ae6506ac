from random import Random

import jmespath
import pytest

from boughtwith.service.mapping.expressions import compile_expression, is_true

SCALARS = [None, True, False, 0, 1, 0.0, 2.5, "", "a", "b"]
FORMS = [
    *("{}.a", "{}.b", "{}[]", "{}[].a", "{}[*].b", "{}[0]", "{}[1:]", "{}.*", "{} | {}"),
    *("{}[?{}]", "{}[?{}].a", "({} == 'a')", "({} != 'a')", "({} == {})", "({} || {})"),
    *("({} && {})", "(!{})", "{{a: {}, b: {}}}", "{}[].{{a: {}}}", "[{}, {}]", "type({})"),
]


def document(random, depth=3):
    kind = random.randrange(5) if depth else 0
    if kind in (1, 2):
        return [document(random, depth - 1) for _ in range(random.randrange(4))]
    if kind in (3, 4):
        return {key: document(random, depth - 1) for key in "ab" if random.random() < 0.9}
    return random.choice(SCALARS)


def expression(random, depth=3):
    if not depth or random.random() < 0.2:
        return random.choice(["a", "b", "a", "b", "@", "`0`", "'a'"])
    return random.choice(FORMS).format(*(expression(random, depth - 1) for _ in range(2)))


def test_compiled_expressions_give_what_the_library_does():
    random, found = Random(0), 0
    documents = [document(random) for _ in range(40)]
    for text in (expression(random) for _ in range(1_000)):
        ours, theirs = compile_expression(text), jmespath.compile(text)
        for one in documents:
            assert repr(ours(one)) == repr(theirs.search(one)), (text, one)
            found += ours(one) is not None
    assert found > 10_000


@pytest.mark.parametrize("value", [*SCALARS, [], {}, [0], {"a": None}])
def test_truth_is_that_of_jmespath(value):
    assert is_true(value) == bool(jmespath.search("[?a]", [{"a": value}]))
