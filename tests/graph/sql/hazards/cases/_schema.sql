create table orders (
  order_id int primary key, customer_id int not null, store_id int, status varchar(20), channel varchar(20) not null,
  amount decimal(12, 2) not null, discount decimal(12, 2), tax decimal(12, 2) not null, quantity int not null,
  order_date date not null, ordered_at timestamptz not null, shipped_at timestamp
);
create table customers (customer_id int primary key, email varchar(200), country varchar(2));
create table stores (store_id int, region varchar(20), valid_from date);
create table items (order_id int not null, line int not null, price decimal(12, 2) not null, primary key (order_id, line));
create table refunds (refund_id int primary key, order_id int, status varchar(20), amount decimal(12, 2) not null);
