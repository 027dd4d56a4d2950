select product_id, trim(department) as department, brand, product_category as category
from {{ source('pos', 'products') }}
