task: reelproof_cases
dataset_path: json
dataset_kwargs:
  data_files:
    test: cases.jsonl
test_split: test
output_type: generate_until
doc_to_visual: !function task.doc_to_visual
doc_to_text: prompt
doc_to_target: letter
generation_kwargs:
  max_new_tokens: 4
  do_sample: false
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
