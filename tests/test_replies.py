import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import LETTERS
from inference.replies import chosen_option, time_clues

OPTIONS = ["A man opens the door", "He leaves", "He leaves by train", "The red one"]


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("Best answer: C", "C"),
        ("Based on the video, the answer is C.", "C"),
        ("The answer is B, not A.", "B"),
        ("The answer is B. David leaves first.", "B"),
        ("A man opens the door, so the answer is C.", "C"),
        ("The answer is clearly B because he leaves the room early", "B"),
        ("Cannot tell from the video.", None),
        ("Answer: B\nReason: Carol hides it. Time Clues: [12s~20s]", "B"),
        ("B\nReasoning: A man hides it.\nClues: ['12s']", "B"),
        ("$B$", "B"),
        ("ANSWER: $D$", "D"),
        ("**C**", "C"),
        ("**Answer:** (C)", "C"),
        ("[D]", "D"),
        ("(b)", "B"),
        ("b", "B"),
        ("the answer is c.", "C"),
        ("A", "A"),
        ("A.", "A"),
        ("Answer: A", "A"),
        ("Answer: A\nA man is at the door.", "A"),
        ("The answer is A because of the door.", "A"),
        ("A is correct.", "A"),
        ("A dog runs past.", None),
        ("A dog runs past, which fits (D).", "D"),
        ("The answer is a mystery.", None),
        ("The answer is A man opens the door.", "A"),
        (r"So we get \boxed{\text{D}}", "D"),
        ('{"answer": "C", "reason": "A is out"}', "C"),
        ('```json\n{"result": "B"}\n```', "B"),
        ("<think>The answer is A. No.</think>D", "D"),
        ("<think>The answer is A, or perhaps", None),
        ("<answer>B</answer>", "B"),
        ("At first the answer is A. On reflection, the final answer is D.", "D"),
        ("Answer: B\nReason: one might think the answer is C.", "B"),
        ("The correct answer is:\n\nC. He leaves by train", "C"),
        ("B. He leaves. Option A is wrong, and so is C.", "B"),
        ("Option A is wrong. Option D is correct.", "D"),
        ("It is not A; I would choose C.", "C"),
        ("I think B", "B"),
        ("It is not B.", None),
        ("The answer is not B.", None),
        ("A or B", None),
        ("The answer is A or B.", None),
        ("A, B", None),
        ("A. A man opens the door\nB. He leaves\nC. He leaves by train", None),
        ("The answer is E.", None),
        ("He leaves by train.", "C"),
        ("I believe he leaves by train at the end", "C"),
        ("he leaves", "B"),
        ("答案是B", "B"),
        ("Ｃ", "C"),
        ("", None),
        ("The answer is C. If it had been a door, the answer would be A.", "C"),
        ("C\n\nMany would choose A because of the door.", "C"),
        ("C. By train. One might pick A, but the door stays shut.", "C"),
        ("The answer is A. Wait, no. It should be C.", "C"),
        ("Answer: B\nWait, looking again, the answer is C.", "C"),
        ("Answer: B\nReason: He does not wait. He actually leaves.", "B"),
        ("Answer: B and C are both correct", None),
        ("Answer: B or C depending on the frame", None),
        ("The answer is B, and C is wrong.", "B"),
        ("The answer is B, A man stays behind.", "B"),
        ("The box does not hold the red one.", None),
        ("He leaves no trace that lets me answer.", None),
        ("The red one, not he leaves.", "D"),
    ],
)
def test_the_option_meant_is_read(reply, meant):
    assert chosen_option(reply, OPTIONS) == (LETTERS.index(meant) if meant else None)


@given(
    st.integers(0, 7),
    st.sampled_from(["{}", "({})", "[{}]", "**{}**", "${}$", "{}.", "{})", "`{}`", '"{}"']),
    st.sampled_from(["", "Answer: ", "The answer is ", "A cat sits down. The best option is ", "Final answer - "]),
    st.sampled_from(["", "\n", "\nReason: A man and Carol hide it from Dr. B. Earlier, Eve did."]),
)
def test_decoration_never_changes_the_letter(index, dress, before, after):
    assert chosen_option(before + dress.format(LETTERS[index]) + after, list("stuvwxyz")) == index


@given(st.text(), st.lists(st.text(min_size=1), min_size=2, max_size=8))
def test_any_reply_gives_an_option_or_none(reply, options):
    assert chosen_option(reply, options) in [None, *range(len(options))]
    assert all(start <= end for start, end in time_clues(f"Clues: {reply}"))


@pytest.mark.parametrize(
    ("reply", "clues"),
    [
        ("Answer: B\nReason: 3 men.\nTime Clues: ['12s', '40s~55s']", [(12, 12), (40, 55)]),
        ("Answer: B\nReason: Carol hides it. Time Clues: [12s~20s]", [(12, 20)]),
        ("**Time clues:** 1:05-1:10.5, 200 to 210 seconds", [(65, 70.5), (200, 210)]),
        ("Clues: [[12], [40, 55]]", [(12, 12), (40, 55)]),
        ("Clues: [12, 40]", [(12, 12), (40, 40)]),
        ("Time Clues: ['5s']\nReason: 2 doors", [(5, 5)]),
        ("Answer: B, at 12s", []),
        ("Time Clues: ['1m20s', '2 min']", [(80, 80), (120, 120)]),
        ("Time Clues:\n1. 12s\n2. 40s~55s", [(12, 12), (40, 55)]),
        ("Time Clues:\n- 40s-55s: 3 men leave\n- 70s (2 more come)", [(40, 55), (70, 70)]),
        ("Time Clues: between 40 and 55 seconds", [(40, 55)]),
        ("Time Clues: ['Person 2 waves', '3 men leave at 40', 'the door at 50s']", [(40, 40), (50, 50)]),
        ("Time Clues: 12 and 40", [(12, 12), (40, 40)]),
        ("Time Clues: ['10:00', '10:0", [(600, 600)]),
        ("Time Clues: ['12s', '40s~55s'", [(12, 12), (40, 55)]),
    ],
)
def test_time_clues_are_read(reply, clues):
    assert time_clues(reply) == clues


@given(
    st.lists(st.lists(st.integers(0, 5000), min_size=2, max_size=2).map(sorted), min_size=1, max_size=4),
    st.sampled_from(["'{}s~{}s'", '"{} to {}"', "{}s-{}s", "[{}, {}]"]),
)
def test_a_list_that_is_cut_off_anywhere_gives_no_time_that_it_did_not_mean(spans, form):
    listed = f"[{', '.join(form.format(*span) for span in spans)}]"
    for end in range(len(listed) + 1):
        read = time_clues(f"Time Clues: {listed[:end]}")
        assert read == list(map(tuple, spans[: len(read)]))
    assert len(read) == len(spans)
