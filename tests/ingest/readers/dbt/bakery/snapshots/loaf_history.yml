snapshots:
  - name: loaf_history
    relation: ref('loaves')
    config:
      schema: history
      unique_key: loaf_id
      strategy: check
      check_cols: all
      hard_deletes: new_record
      snapshot_meta_column_names:
        dbt_valid_from: since
