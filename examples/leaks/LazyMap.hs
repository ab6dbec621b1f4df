-- | Leak: lazy values in a Map. The Map stays at 1,000 keys, but each value is a growing chain of
-- additions. The cure is Data.Map.Strict.
module Main (main) where

import Data.IORef
import qualified Data.Map.Lazy as Map
import Service

type Visits = Map.Map Int Int

visit :: Request -> Visits -> Visits
visit request = Map.alter count (request `mod` 1000)
  where
    count Nothing = Just request
    count (Just total) = Just (total + request) -- the leak

main :: IO ()
main = do
  visits <- newIORef Map.empty
  serve (modifyIORef' visits . visit) (readIORef visits >>= print . sum)
