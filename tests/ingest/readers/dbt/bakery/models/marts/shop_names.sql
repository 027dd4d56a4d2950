select
{%- for column in adapter.get_columns_in_relation(ref('shops', v=1)) %}
    {{ column.name }} as old_{{ column.name }}{{ ',' if not loop.last }}
{%- endfor %}
from {{ ref('shops', v=1) }}
