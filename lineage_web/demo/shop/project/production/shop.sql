-- The shop's own database. Nothing upstream of these tables is the data team's.
create table shop.stores (
    store_id integer primary key,
    store_name varchar not null,
    country varchar not null,
    region varchar not null,
    created_at timestamp not null
);

create table shop.store_depots (
    assignment_id integer primary key,
    store_id integer not null,
    depot varchar not null,
    is_active boolean not null,
    created_at timestamp not null
);

create table shop.products (
    product_id integer primary key,
    product_name varchar not null,
    category varchar not null,
    price_cents integer not null,
    cost_cents integer not null,
    created_at timestamp not null
);

create table shop.customers (
    customer_id integer primary key,
    email varchar not null,
    country varchar not null,
    accepts_marketing boolean not null,
    created_at timestamp not null
);

create table shop.orders (
    order_id integer primary key,
    customer_id integer not null,
    store_id integer not null,
    channel varchar not null,
    status varchar not null,
    amount_cents integer not null,
    discount_cents integer not null,
    referrer varchar,
    created_at timestamp not null,
    updated_at timestamp not null
);

create table shop.order_items (
    order_item_id integer primary key,
    order_id integer not null,
    product_id integer not null,
    quantity integer not null,
    unit_price_cents integer not null,
    created_at timestamp not null
);

create table shop.shipments (
    shipment_id integer primary key,
    order_id integer not null,
    carrier varchar not null,
    created_at timestamp not null
);

create table shop.refunds (
    refund_id integer primary key,
    order_id integer not null,
    refund_cents integer not null,
    reason varchar not null,
    refunded_at timestamp not null,
    created_at timestamp not null
);
