task: {task}
dataset_path: parquet
dataset_kwargs:
  data_files:
    {split}: ../parquet/{split}.parquet
test_split: {split}
output_type: generate_until
cluster_key: video
doc_to_visual: !function lmms_task.doc_to_visual
doc_to_text: !function lmms_task.doc_to_text
doc_to_target: !function lmms_task.doc_to_target
process_results: !function lmms_task.process_results
generation_kwargs:
  max_new_tokens: {tokens}
  do_sample: false
metric_list:
{metrics}
