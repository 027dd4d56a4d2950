-- shown: two columns swapped
-- says: puts tax under amount and amount under tax
-- columns: amount, tax
select id, amount, tax from a union all select id, tax, amount from b
-- shown: stars over unknown tables
select * from a union all select * from b
-- shown: stars over tables in another order
create table a (x int, y int); create table b (y int, x int);
select * from a union all select * from b
-- quiet: stars over tables that agree today
create table a (x int, y int); create table b (x int, y int);
select * from a union all select * from b
-- silent (duckdb): BY NAME
select id, amount, tax from a union all by name select id, tax, amount from b
-- silent: other names, and none out of place
select customer_id as id, 'customer' as kind from a union all select supplier_id, 'supplier' from b
-- silent: stars over CTEs that name their columns
with p as (select x, y from a), q as (select x, y from b) select * from p union all select * from q
