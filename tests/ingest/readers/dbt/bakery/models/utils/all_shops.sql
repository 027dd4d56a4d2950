{{ dbt_utils.union_relations([ref('shops', v=1), ref('shops')], exclude=['manager_email']) }}
