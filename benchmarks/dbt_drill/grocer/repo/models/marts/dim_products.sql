select p.product_id, p.department, p.brand, p.category, d.division, d.margin_rate
from {{ ref('stg_products') }} as p
left join {{ ref('departments') }} as d on d.department = p.department
