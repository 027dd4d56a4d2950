-- shown: a sum of distinct counts
-- says: adds up a distinct count
with d as (select day, count(distinct user_id) as n from a group by day) select sum(n) as users from d
-- shown: an average of rounded ratios
select avg(r) as rate from (select k, round(100.0 * sum(x) / nullif(sum(y), 0), 2) as r from a group by k) d
-- shown: an average from a table made earlier
create table daily as select order_date, avg(amount) as mean from orders group by 1;
select avg(mean) as mean from daily
-- quiet: by its name alone
select avg(avg_basket) as basket from a
-- silent: a sum of sums and counts
with d as (select day, sum(x) as s, count(*) as n from a group by day) select sum(s) / sum(n) as mean, avg(s) as daily from d
-- silent: the average of daily users
with d as (select day, count(distinct user_id) as n from a group by day) select avg(n) as users from d
-- silent: a distinct count of the table's key
with d as (select order_date, count(distinct order_id) as n from orders group by 1) select sum(n) as n from d
-- silent: an amount converted row by row
with d as (select amount / fx as usd from a) select sum(usd) as usd from d
