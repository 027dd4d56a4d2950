# Finance builds its refunds with dbt, on the staging tables that plain SQL makes.
name: finance
profile: shop
