import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.describing.phrases import marks, parse, stems, wording


@pytest.mark.parametrize(
    ("caption", "phrases"),
    [
        ("A cartoon rabbit is holding a red apple in its mouth.", ["a rabbit", "holding a red apple"]),
        (
            "The image shows a large owl standing in front of a building, at night.",
            ["an owl", "standing in front of a building"],
        ),
        ("A man and a woman are walking on a bri", ["a man", "and a woman"]),
        ("A cat sits on a pile of books.", ["a cat", "sitting on a pile of books"]),
        ("A green star is in the center of the image.", ["a green star"]),
        ("A red and blue ball with a surprised expression.", ["a red and blue ball"]),
        ('A scene from the movie "Alien" shows a ship.', []),
        ("A blue heart shape is centered.", ["a blue heart"]),
        ("A yellow umbrella is open and hanging from a tree.", ["a yellow umbrella"]),
        ("", []),
    ],
)
def test_a_caption_is_cut_into_phrases(caption, phrases):
    assert list(map(str, parse(caption))) == phrases


def test_captions_that_read_alike_share_their_marks():
    assert marks(parse("A boat on the sea near a tree.")) <= stems("Two sailboats float on the water.")
    assert not marks(parse("A rabbit is holding an apple.")) <= stems("A rabbit stands among apples.")


@given(st.lists(st.sampled_from("a the its red and of pile is dog dogs holding in front , . two image large".split())))
def test_any_caption_gives_a_subject_and_linked_phrases(words):
    phrases = parse(" ".join(words))
    assert [bool(phrase.link) for phrase in phrases] == [at > 0 for at in range(len(phrases))]
    assert set(wording(phrases).split()) <= {*words, "a", "an"}
