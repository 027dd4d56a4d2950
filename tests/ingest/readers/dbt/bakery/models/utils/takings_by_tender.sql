{{ dbt_utils.unpivot(ref('takings'), 'double', exclude=['shop_id', 'day'], remove=['amount']) }}
