{% macro is_sale() -%}
    quantity > 0
{%- endmacro %}

{% macro net_sales() -%}
    sales_value - coupon_discount
{%- endmacro %}

{% macro margin(amount, rate) -%}
    round({{ amount }} * coalesce({{ rate }}, 0.2), 2)
{%- endmacro %}
