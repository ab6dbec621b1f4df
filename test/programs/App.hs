-- | The values that the docs and the examples in --help speak of. Shop.hs is the program.
module App (Cache (..), Order (..), Session (..), cache, newOrder) where

import qualified Data.ByteString.Char8 as Bytes
import qualified Data.Map as Map

data Order = Order {customer :: String, receipt :: Bytes.ByteString, total :: Integer}

data Session = Session String [Order]

data Cache = Cache (Map.Map Int Order) [Session]

-- | Its customer is one of a few equal strings, and its total is a thunk.
newOrder :: Int -> Order
newOrder number = length name `seq` bytes `seq` Order name bytes (sum [1 .. toInteger number])
  where
    name = "customer " ++ show (number `mod` 3)
    bytes = Bytes.pack ("receipt " ++ show number)
{-# NOINLINE newOrder #-}

cache :: Map.Map Int Order
cache = Map.fromList [(number, newOrder number) | number <- [1 .. 5]]
{-# NOINLINE cache #-}
