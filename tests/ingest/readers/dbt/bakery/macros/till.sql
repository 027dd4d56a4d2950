{% macro create_till_tables() %}
    create schema if not exists till;
    create table if not exists till.sales_v2 (
        id int, shop_id int, loaf_id int, tender text, cents int, tip_cents int, sold_at timestamp
    );
    create table if not exists till.shops (id int, name text, town text, manager_email text, changed_at timestamp);
{% endmacro %}

{% macro net(column) %}
    {{ return(adapter.dispatch('net')(column)) }}
{% endmacro %}

{% macro default__net(column) %}{{ column }} / 100.0{% endmacro %}

{% macro duckdb__net(column) %}
    ({{ column }} - tip_cents)
        / 100.0
{% endmacro %}
