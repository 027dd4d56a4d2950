{{ dbt_utils.date_spine('day', "cast('2030-01-01' as date)", "cast('2030-02-01' as date)") }}
