-- Files shaped like The Complete Journey's, with its kinds of flaw. Hashes stand for random numbers.
create macro draw(seed, salt, size) as (md5_number_lower(seed || '/' || salt) % size)::int;

copy (
    select n as product_id,
        ['GROCERY', 'GROCERY', 'DRUG GM', 'MEAT', 'PRODUCE', 'DELI', 'FUEL', 'MISCELLANEOUS'][1 + n % 8] as department,
        if(n % 3 = 0, 'Private', 'National') as brand, 'CATEGORY ' || n % 20 as product_category
    from range(200) as t (n)
) to '$data/products.parquet';

copy (
    with baskets as (
        select (day * 100 + n + 1) as basket_id, date '2017-09-25' + day::int as sold_on
        from range(56) as days (day), range(100) as t (n)
        where n < 60 + draw(day, 'footfall', 9) + if(day % 7 >= 5, 20, 0)
    )
    select 1 + draw(basket_id, 'household', 150) as household_id,
        [367, 406, 292, 356, 384, 34280, 501, 502][1 + draw(basket_id, 'store', 8)] as store_id,
        basket_id,
        (draw(basket_id, 'product', 202) + line * 17) % 202 as product_id,  -- 200 and 201 are unlisted
        1 + draw(basket_id, line, 3) as quantity,
        0.5 + draw(basket_id, line || 'price', 900) / 100 as sales_value,
        draw(basket_id, line || 'shelf', 60) / 100 as retail_disc,
        if(draw(basket_id, line || 'coupon', 20) = 0, 0.5, 0) as coupon_disc,
        sold_on + to_seconds(8 * 3600 + draw(basket_id, 'time', 16 * 3600)) as transaction_timestamp
    from baskets, range(9) as lines (line)
    where line <= draw(basket_id, 'lines', 9)
) to '$data/transactions.parquet';

copy (
    select n as household_id, ['Under 15K', '35-49K', '50-74K'][1 + n % 3] as income, (n % 2)::text as kids_count
    from range(1, 60) as t (n)
) to '$data/demographics.parquet';

copy (select 22 as campaign_id, 'Type B' as campaign_type) to '$data/campaign_descriptions.parquet';
copy (select 1 + n % 4 as coupon_upc, n % 12 as product_id, 22 as campaign_id from range(16) as t (n))
to '$data/coupons.parquet';
copy (
    select 1 + n % 150 as household_id, 1 + n % 4 as coupon_upc, 22 as campaign_id,
        timestamp '2017-09-25' + to_days(n // 6) as redemption_date
    from range(336) as t (n)
) to '$data/coupon_redemptions.parquet';
