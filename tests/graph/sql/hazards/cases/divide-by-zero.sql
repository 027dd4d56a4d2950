-- shown: a sum
-- columns: each
select store_id, sum(amount) / sum(quantity) as each from orders group by 1
-- shown: a count of no rows
select sum(amount) / count(*) as mean from orders
-- shown (duckdb): infinity
-- says: gives infinity
select x / y as z from a
-- quiet (snowflake): a plain column
select x / y as z from a
-- quiet: COALESCE to zero is no guard
select x / coalesce(y, 0) as z from a
-- quiet: a CASE on something else
select case when x > 0 then x / y end as z from a
-- quiet: a filter that lets zero through
select x / y as z from a where y >= 0
-- silent: NULLIF, also in a CTE
with c as (select x, y, nullif(w, 0) as w from a) select x / nullif(y, 0) as p, x / w as q from c
-- silent: a CASE
select case when sum(y) = 0 then 0 else sum(x) / sum(y)::float end as z from a
-- silent: a simple CASE
select case y when 0 then null else x / y end as z from a
-- silent: a filter, also in a CTE
with c as (select x, y, w from a where w <> 0) select x / y as p, x / w as q from c where y > 0
-- silent: HAVING
select k, sum(x) / sum(y) as z from a group by k having sum(y) > 0
-- silent: a constant, and the rows of a group
select k, sum(x) / 100 / count(*) as z, sum(x) / greatest(sum(y), 1) as w from a group by k
-- silent (snowflake): DIV0
select div0(x, y) as z, iff(y = 0, null, x / y) as w from a
-- silent (bigquery): SAFE_DIVIDE
select safe_divide(x, y) as z from a
