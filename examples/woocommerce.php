<?php
/**
 * Plugin Name: boughtwith
 * Description: A bundle on product pages, and cards wherever the [boughtwith] shortcode is.
 * Requires Plugins: woocommerce
 *
 * Save this in wp-content/plugins with your service's address, and activate it.
 * Items are known by their SKU.
 */

defined('ABSPATH') || exit;

const BOUGHTWITH_URL = 'https://boughtwith.shop.example';
const BOUGHTWITH_CART_ID = 'boughtwith_cart';

// Pages may be cached, so the cart and its id come by a call of their own. It also adds items.
add_action('wc_ajax_boughtwith', function () {
    $session = WC()->session;
    if (!$session->has_session()) {
        $session->set_customer_session_cookie(true);
    }
    foreach (array_filter((array) wp_unslash($_POST['add'] ?? []), 'is_string') as $sku) {
        $id = wc_get_product_id_by_sku(wc_clean($sku));
        if ($id && apply_filters('woocommerce_add_to_cart_validation', true, $id, 1)) {
            WC()->cart->add_to_cart($id);
        }
    }
    if (!$session->get(BOUGHTWITH_CART_ID)) {
        $session->set(BOUGHTWITH_CART_ID, wp_generate_uuid4());
    }
    $skus = array_map(fn ($line) => $line['data']->get_sku(), WC()->cart->get_cart());
    wp_send_json(['id' => $session->get(BOUGHTWITH_CART_ID), 'items' => array_values($skus)]);
});

// The order carries the cart's id to the webhook, from the classic checkout and from the block.
function boughtwith_mark_order($order)
{
    if (WC()->session && ($id = WC()->session->get(BOUGHTWITH_CART_ID))) {
        $order->update_meta_data(BOUGHTWITH_CART_ID, $id);
        $order->save();
    }
}
add_action('woocommerce_checkout_order_created', 'boughtwith_mark_order');
add_action('woocommerce_store_api_checkout_order_processed', 'boughtwith_mark_order');
add_action('woocommerce_thankyou', fn () => WC()->session?->set(BOUGHTWITH_CART_ID, null));

function boughtwith_widget($product = null)
{
    wp_enqueue_script('boughtwith', BOUGHTWITH_URL . '/widget.js', ['jquery'], null, true);
    wp_add_inline_script('boughtwith', <<<'JS'
        document.querySelectorAll("bought-with[data-call]:not([data-bound])").forEach((widget) => {
          const { call, cartPage, sku } = widget.dataset;
          widget.dataset.bound = "";
          let turn = 0;
          const post = (add) => {
            const body = new URLSearchParams(add.map((item) => ["add[]", item]));
            return fetch(call, { method: "POST", body });
          };
          async function follow() {
            const mine = ++turn;
            const cart = await (await post([])).json();
            if (mine !== turn) return;
            widget.setAttribute("cart-id", cart.id);
            widget.items = sku === undefined ? cart.items : [widget.dataset.variation || sku];
          }
          widget.addEventListener("bought-with:add", async ({ detail }) => {
            await post(detail.items);
            location.assign(cartPage); // It shows WooCommerce's notice if one could not be added.
          });
          jQuery(document.body).on("updated_wc_div wc_cart_emptied", follow);
          jQuery(".variations_form").on("found_variation", (_, variation) => {
            widget.dataset.variation = variation.sku;
            follow();
          });
          new PerformanceObserver((calls) => { // The cart block changes the cart by the Store API.
            const isChange = ({ name }) => /wc\/store\/v1\/(batch|cart\/)/.test(name);
            if (calls.getEntries().some(isChange)) follow();
          }).observe({ type: "resource" });
          follow();
        });
        JS);
    return sprintf(
        '<bought-with style="clear:both" currency="%s" data-call="%s" data-cart-page="%s" %s></bought-with>',
        esc_attr(get_woocommerce_currency()),
        esc_url(WC_AJAX::get_endpoint('boughtwith')),
        esc_url(wc_get_cart_url()),
        $product ? sprintf('layout="bundle" data-sku="%s"', esc_attr($product->get_sku())) : ''
    );
}
add_shortcode('boughtwith', fn () => boughtwith_widget());
add_action('woocommerce_after_single_product_summary', function () {
    echo boughtwith_widget(wc_get_product());
}, 5);
