"""The two readers of a fragment's XML agree."""

from hypothesis import given, settings
from hypothesis import strategies as st

from renderer.errors import Problems, Where
from renderer.fragments.parsing import any_document, simple_document

TEXTS = st.lists(
    st.sampled_from(["a", " ", "\n\t", "\xa0", "é", "&amp;amp;", "&#10;", "<![CDATA[&lt;b]]>", "<!--c-->", "<?d e?>"]),
    max_size=3,
).map("".join)
TAGS = st.sampled_from(["item", "name", "descr", "port", "value", "row"] * 4 + ["xml:a", "b:c"])
ATTRIBUTES = st.sampled_from([""] * 20 + [' secret="A"', ' other=" b&amp;amp;"', ' xmlns="urn:a"', ' xml:lang="en"'])
GAPS = st.sampled_from(["", "\n\t", "<!--c-->"] * 6 + ["stray"])


def _elements(contents):
    element = st.builds("{0}<{1}{2}>{3}</{1}>{4}".format, GAPS, TAGS, ATTRIBUTES, contents, GAPS)
    return st.lists(element, min_size=1, max_size=3).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(ATTRIBUTES, _elements(st.recursive(TEXTS, _elements, max_leaves=4)))
def test_the_fast_reader_gives_what_the_general_one_does_or_nothing(attributes, content):
    """So no fragment means something else, or passes validation, for having been read the fast way."""
    text = f'<?xml version="1.0"?>\n<pfsense{attributes}>{content}</pfsense>'
    assert simple_document(text) in (None, any_document(text, Where(Problems()), ""))


def test_an_ordinary_fragment_is_read_the_fast_way():
    """List tags are lists, empty elements are None, and CDATA is unescaped."""
    text = '<pfsense sources="a"><item><descr><![CDATA[b &amp; c]]></descr><port/></item></pfsense>'
    assert simple_document(text) == ({"item": [{"descr": "b & c", "port": None}]}, {"sources": "a"})
