-- The tables that the variants read and write.
create table orders (id int, customer_id int, amount decimal, tax decimal, status text, placed_on date);
create table customers (id int, name text, email text, country text, referrer_id int);
create table lines (order_id int, sku text, qty int, price decimal);
create table products (sku text, title text, brand text, cost decimal);
create table stock (sku text, on_hand int, depot text);
create table refunds (id int, order_id int, refunded decimal, reason text);
create table web (ref int, buyer int, gross decimal, channel text);
create table carts (cart_id int, items struct(sku text, units int)[], tags text[], counts int[], attrs map(text, text));
create table events (event_id int, doc json, meta json, dest struct(city text, zip text), at timestamp);
create table totals (k int, v decimal, note text);
create table levels (sku text, units int);
create table old.orders (id int, amount decimal);
create table acme.sales.deals (deal_id int, worth decimal);
create table acme.archive.deals (deal_id int, worth decimal);
