-- shown: an amount among the keys
-- says: The GROUP BY (line 2) gives several rows for one store_id if they differ in status or amount.
select store_id, status, amount, count(*) as n from orders
group by 1, 2, 3
-- shown: many descriptions
select distinct user_id, city, country, plan, device from visits
-- quiet: two descriptions
select store_id, status, channel, count(*) as n from orders group by 1, 2, 3
-- silent: a key settles the descriptions
select c.customer_id, c.email, c.country, sum(o.amount) as spent
from orders o join customers c using (customer_id) group by 1, 2, 3
-- silent: only ids and dates
select store_id, customer_id, order_date, count(*) as n from orders group by 1, 2, 3
-- silent: no id
select city, country, plan, count(*) as n from visits group by 1, 2, 3
-- silent: two columns
select store_id, status, count(*) as n from orders group by 1, 2
